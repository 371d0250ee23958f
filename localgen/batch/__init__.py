"""Turns a pile of text into a table: the work behind `localgen batch`."""

from localgen.batch.answering import Answerer, Request, local_answerer
from localgen.batch.cluster import cluster_answerer
from localgen.batch.columns import shape_of
from localgen.batch.inputs import Input, InputOptions, open_input
from localgen.batch.job import Job, Tally
from localgen.batch.layouts import Layout, csv_layout, jsonl_layout
from localgen.batch.output import Output, ResumableFile, StreamOutput
from localgen.batch.template import Template

__all__ = [
    "Answerer",
    "Input",
    "InputOptions",
    "Job",
    "Layout",
    "Output",
    "Request",
    "ResumableFile",
    "StreamOutput",
    "Tally",
    "Template",
    "cluster_answerer",
    "csv_layout",
    "jsonl_layout",
    "local_answerer",
    "open_input",
    "shape_of",
]
