"""Record the warnings of one thread, while other threads record theirs.

``warnings.catch_warnings`` changes the whole process, so it is entered once, by the first thread
to record, and left by the last.
"""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

_lock = threading.Lock()
_catching = ExitStack()
_records: dict[int | None, set[str]] = {}  # by thread


@contextmanager
def recorded_warnings() -> Iterator[set[str]]:
    """Collect the names of the kinds of warning that this thread raises, and show none of them."""
    thread = threading.get_ident()
    kinds: set[str] = set()
    with _lock:
        if not _records:
            _catching.enter_context(warnings.catch_warnings(action="always"))
            warnings.showwarning = partial(_record, warnings.showwarning)
        _records[thread] = kinds
    try:
        yield kinds
    finally:
        with _lock:
            _records.pop(thread, None)
            if not _records:
                _catching.close()


def _record(show: Any, message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
    # If the main thread runs the job, any other thread is one that its estimator has started.
    kinds = _records.get(threading.get_ident(), _records.get(threading.main_thread().ident))
    if kinds is None:
        show(message, category, *place, **more)
    else:
        kinds.add(category.__name__)
