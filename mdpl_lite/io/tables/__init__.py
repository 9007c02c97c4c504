"""Tables as people save and type them.

``reader`` joins four steps, ``options`` takes in what the caller says, and ``reading`` records what
each step decided.

1. ``files`` turns a file into a ``grid`` of text: through ``delimited`` or ``workbook`` and then
   ``layout``, or through ``records`` or ``frames``.
2. ``exports``, ``boxes`` and ``answers`` undo the layouts of survey and labelling tools.
3. ``columns`` makes X, with ``features`` for one column and ``identifiers`` for ids and groups.
4. ``labels`` makes S, with ``words`` for what is certain and ``separators`` for the other marks.
"""

from .reader import read_table

__all__ = ["read_table"]
