"""Turns a pile of text into a table: the work behind `localgen batch`."""

from localgen.batch.answering import Answerer, Question, json_value, local_answerer, outcome_of
from localgen.batch.batch_run import BatchRun, RowCounts, sample_prompts
from localgen.batch.cells import cell_text
from localgen.batch.cluster import cluster_answerer
from localgen.batch.columns import shape_of
from localgen.batch.inputs import Input, InputOptions, open_input
from localgen.batch.label_file import read_label_file
from localgen.batch.layouts import (
    Layout,
    Table,
    csv_layout,
    jsonl_layout,
    label_table,
    table_of,
    value_columns,
    with_verdict,
)
from localgen.batch.output import Destination, ResumableFile, StreamOutput
from localgen.batch.resumed_model import resumed_model
from localgen.batch.review import MAX_REVIEWED, Reviewed, check_review_path, reviewed_rows, write_review
from localgen.batch.rows import InputRow, RowOutcome
from localgen.batch.template import Template

__all__ = [
    "MAX_REVIEWED",
    "Answerer",
    "BatchRun",
    "Destination",
    "Input",
    "InputOptions",
    "InputRow",
    "Layout",
    "Question",
    "ResumableFile",
    "Reviewed",
    "RowCounts",
    "RowOutcome",
    "StreamOutput",
    "Table",
    "Template",
    "cell_text",
    "check_review_path",
    "cluster_answerer",
    "csv_layout",
    "json_value",
    "jsonl_layout",
    "label_table",
    "local_answerer",
    "open_input",
    "outcome_of",
    "read_label_file",
    "resumed_model",
    "reviewed_rows",
    "sample_prompts",
    "shape_of",
    "table_of",
    "value_columns",
    "with_verdict",
    "write_review",
]
