"""Turns a pile of text into a table: the work behind `localgen batch`."""

from localgen.batch.answering import Answerer, Question, local_answerer
from localgen.batch.batch_run import BatchRun, RowCounts
from localgen.batch.cluster import cluster_answerer
from localgen.batch.columns import shape_of
from localgen.batch.inputs import Input, InputOptions, open_input
from localgen.batch.layouts import Layout, csv_layout, jsonl_layout, value_columns
from localgen.batch.output import Destination, ResumableFile, StreamOutput
from localgen.batch.resumed_model import resumed_model
from localgen.batch.template import Template

__all__ = [
    "Answerer",
    "BatchRun",
    "Destination",
    "Input",
    "InputOptions",
    "Layout",
    "Question",
    "ResumableFile",
    "RowCounts",
    "StreamOutput",
    "Template",
    "cluster_answerer",
    "csv_layout",
    "jsonl_layout",
    "local_answerer",
    "open_input",
    "resumed_model",
    "shape_of",
    "value_columns",
]
