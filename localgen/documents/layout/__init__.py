"""From words and their boxes to text in reading order, for PDFs and pictures alike.

1. `phrases`: words that stand close together on a line make a phrase.
2. `margins`: lines that come again at the edges of neighbouring pages are set aside.
3. `blocks`: a page is cut at its `columns`, around its ruled `grids`, and around the `bands` of lines that share
   gutters. A band is a table, unless its sides have nothing to do with each other.
4. `rows`: a table's lines are grouped into rows.
5. `flow`: the blocks are written, and sentences and tables are joined across columns and pages.

All distances are in ems of the text at hand.
"""

from localgen.documents.layout.flow import pages_to_document

__all__ = ["pages_to_document"]
