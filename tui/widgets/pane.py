"""What the monitor's four pages have in common."""

from textual.containers import Vertical

from doxa.client.home import Home
from doxa.client.status import RunStatus
from doxa.tui.dialogs.picker import Picker

NO_RUNS = "There are no runs yet. Try `doxa demo` in another terminal."


class Pane(Vertical):
    def __init__(self, home: Home, *, id: str) -> None:
        super().__init__(id=id)
        self.home = home
        self.status: RunStatus | None = None

    def follow(self, status: RunStatus | None) -> None:
        """The chosen run, about twice a second. A hidden pane is not told, and so asks nothing."""
        before, self.status = self.status, status
        if (before and before.run) != (status and status.run):
            self.change_run()
        elif status:
            self.keep_up(status)

    def change_run(self) -> None:
        """Forget the run that was shown, and load `status` if there is one."""

    def keep_up(self, status: RunStatus) -> None:
        """The same run may have moved."""

    def take_focus(self) -> None:
        next(widget for widget in self.query(".panel") if widget.display).focus()

    def action_pick(self, noun: str) -> None:
        self.query_one(f"#{noun}", Picker).open()
