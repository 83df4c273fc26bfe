"""A tiny sentence encoder in ONNX: a table with a row for each word."""

import json

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from tests.planted import SUBJECTS, words_of

SYNONYMS = {"spyglass": "stars", "brioche": "bread"}
"""Words that the encoder knows and that no planted post has."""
SUBJECT_OF = {word: subject for subject in SUBJECTS["en"] for word in words_of(subject)} | SYNONYMS
VOCABULARY = {word: number for number, word in enumerate(["[UNK]", "[CLS]", *SUBJECT_OF])}
INPUTS = "input_ids", "attention_mask", "token_type_ids"


def write_encoder(folder, width=96, *, graph="model.onnx", inputs=INPUTS, pooled=False, first_token=True):
    """Returns the table. With `pooled`, the graph itself takes the greatest of each column."""
    rng = np.random.default_rng(0)
    centres = {subject: rng.normal(size=width) for subject in SUBJECTS["en"]}
    table = rng.normal(0, 0.2, (len(VOCABULARY), width)).astype(np.float32)
    table[2:] += [centres[subject] for subject in SUBJECT_OF.values()]
    nodes = [helper.make_node("Gather", ["table", inputs[0]], ["states"])]
    nodes += [helper.make_node("ReduceMax", ["states"], ["sentence"], axes=[1], keepdims=0)] * pooled
    model = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info(name, TensorProto.INT64, ["texts", "tokens"]) for name in inputs],
        [helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)],
        [numpy_helper.from_array(table, "table")],
    )
    (folder / graph).parent.mkdir(parents=True, exist_ok=True)
    onnx.save(
        helper.make_model(model, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), folder / graph
    )
    sequence = [{"SpecialToken": {"id": "[CLS]", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}]
    template = {
        "type": "TemplateProcessing",
        "single": sequence,
        "pair": [*sequence, {"Sequence": {"id": "B", "type_id": 1}}],
        "special_tokens": {"[CLS]": {"id": "[CLS]", "ids": [1], "tokens": ["[CLS]"]}},
    }
    tokeniser = {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": template if first_token else None,
        "decoder": None,
        "model": {"type": "WordLevel", "vocab": VOCABULARY, "unk_token": "[UNK]"},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokeniser))
    return table
