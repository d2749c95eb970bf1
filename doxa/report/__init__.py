"""A run's report: one HTML file that needs nothing else.

`import doxa` imports this module, so all that it needs is imported when a report is written.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

    from doxa.client.connection import Client
    from doxa.client.status import RunStatus


def write_report(
    client: "Client",
    status: "RunStatus",
    target: "Path | None" = None,
    figures: "Path | None" = None,
) -> "Path":
    """`target` is a file or a folder, by default the current one. `figures` gets each as SVG."""
    from doxa.report.document import write

    return write(client, status, target, figures)
