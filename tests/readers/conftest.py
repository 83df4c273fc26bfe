import json

import pytest


@pytest.fixture
def save(tmp_path):
    """Write bytes, text, or a list of objects as JSON Lines, and give the path."""

    def save(content, name="posts"):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
