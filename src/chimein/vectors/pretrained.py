"""A pretrained sentence encoder in ONNX, from the Hugging Face hub or from a folder."""

import json
import warnings
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

from chimein import parallel
from chimein.errors import ChimeinError, InputError, needs_extra, require
from chimein.kernels import Bytes, Floats
from chimein.kernels.simd import DOT_WIDTH
from chimein.progress import track
from chimein.storage.arrays import Contents, verify
from chimein.text import prose_of
from chimein.vectors.model import quantised

TOKENS = 128
_CHARACTERS = 2000
_GRAPHS = "onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"


class PretrainedEncoder:
    """Nothing is downloaded or opened until a text comes that it has not seen."""

    def __init__(self, source: str, width: int) -> None:
        """`width` is the bytes of each vector."""
        self.source, self.width = source, width
        self._known: dict[int, Bytes] = {}
        self._checked = False

    @classmethod
    def named(cls, source: str) -> "PretrainedEncoder":
        """Opened at once, so that a wrong name is told before a fit. A folder is kept by its full path."""
        folder = Path(source).expanduser()
        encoder = cls(str(folder.resolve()) if source and folder.is_dir() else source, 0)
        encoder.width = quantised(encoder._run("a")).shape[1]
        encoder._checked = True
        return encoder

    def check(self) -> None:
        """Raise an error unless it can be opened."""
        if not self._checked:
            self.encode_once("a")
            self._checked = True

    def encode(self, texts: Sequence[str]) -> Bytes:
        """Zeros for new texts if it cannot be opened any more: that must not hold up a post or a removal."""
        keys = list(map(_key, texts))
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in self._known}
        try:
            if new:
                self.check()
        except ChimeinError as error:
            warnings.warn(f"new conversations go without the pretrained encoder: {error}", stacklevel=2)
            new = {}
        # One text at a time: in a batch, a quantised model's result depends on the other texts.
        vectors = parallel.each(self.encode_once, new.values())
        for key, vector in zip(new, track(vectors, "Encoding openings", len(new)), strict=True):
            self._known[key] = vector[0]
        blank = np.zeros(self.width, np.int8)
        return np.array([self._known.get(key, blank) for key in keys], np.int8).reshape(len(keys), self.width)

    def encode_once(self, text: str) -> Bytes:
        """[1, width], for a text that is not worth remembering."""
        vector = quantised(self._run(text))
        if vector.shape[1] != self.width:
            raise InputError(
                f"{self.source} is not the encoder that this model was fitted with; fit it again"
            )
        return vector

    def remember(self, texts: Sequence[str], vectors: Bytes) -> None:
        self._known.update((_key(text), one) for text, one in zip(texts, vectors, strict=True) if one.any())

    def to_contents(self) -> Contents:
        return {"source": self.source, "width": self.width}

    @classmethod
    def from_contents(cls, contents: Contents) -> "PretrainedEncoder":
        verify(contents["width"] in range(DOT_WIDTH, 2**14, DOT_WIDTH), "a number is out of range")
        return cls(str(contents["source"]), int(contents["width"]))

    def _run(self, text: str) -> Floats:
        tokeniser, session, first_only = self._model
        text = (prose_of(text) or text)[:_CHARACTERS].encode(errors="replace").decode()
        ids = np.array([tokeniser.encode(text).ids], np.int64)
        if not ids.size:  # Some tokenisers add no token of their own.
            return np.zeros((1, self.width), np.float32)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        names = [one.name for one in session.get_inputs()]
        require(
            given.keys() >= set(names), f"{self.source} is no sentence encoder: it takes {', '.join(names)}"
        )
        states = session.run(None, {name: given[name] for name in names})[0]
        return np.asarray(states if states.ndim == 2 else states[:, 0] if first_only else states.mean(axis=1))

    @cached_property
    def _model(self) -> tuple[Any, Any, bool]:
        with needs_extra("encoder"):
            import onnxruntime
            from tokenizers import Tokenizer

        vocabulary = self._file("tokenizer.json")
        graph = next(filter(None, map(self._file, _GRAPHS)), None) if vocabulary else None
        if vocabulary is None or graph is None:
            raise InputError(
                f"the encoder {self.source} has no {'model.onnx' if vocabulary else 'tokenizer.json'}; "
                "name a sentence encoder in ONNX, such as Xenova/all-MiniLM-L6-v2, or a folder that holds one"
            )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Texts run side by side instead.
        pooling = self._file("1_Pooling/config.json")
        try:
            tokeniser, session = Tokenizer.from_file(vocabulary), onnxruntime.InferenceSession(graph, options)
            first_only = pooling and json.loads(Path(pooling).read_bytes()).get("pooling_mode_cls_token")
        except Exception as error:  # Neither library has a narrower class.
            raise InputError(f"the encoder {self.source} cannot be opened: {error}") from error
        tokeniser.no_padding()
        tokeniser.enable_truncation(TOKENS)
        return tokeniser, session, bool(first_only)

    def _file(self, name: str) -> str | None:
        if self.source and (folder := Path(self.source)).is_dir():
            return str(folder / name) if (folder / name).is_file() else None
        require(
            not Path(self.source).is_absolute(),
            f"the encoder {self.source} is no folder; put it there, or fit again with another",
        )
        with needs_extra("encoder"):
            from huggingface_hub import errors, hf_hub_download

        try:
            return str(hf_hub_download(self.source, name))
        except errors.EntryNotFoundError as error:
            if not isinstance(error, errors.LocalEntryNotFoundError) or name != "tokenizer.json":
                return None
            raise InputError(
                f"the encoder {self.source} is no folder, and the hub cannot be reached for it"
            ) from error
        except (errors.HFValidationError, errors.HfHubHTTPError) as error:
            raise InputError(
                f"the encoder {self.source} is neither a folder nor a model on the hub"
            ) from error


def _key(text: str) -> int:
    return xxh3_64_intdigest(text.encode(errors="replace"))
