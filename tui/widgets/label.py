"""Text that is set often and changes seldom."""

from textual.content import Content
from textual.widgets import Static


class Label(Static):
    def show(self, content: Content) -> None:
        """Draw only if the text changed, and lay the screen out only if its height may have."""
        before = self.content
        if not (isinstance(before, Content) and before.is_same(content)):
            self.update(content, layout=self._shape(before) != self._shape(content))

    def _shape(self, content: object) -> object:
        if not isinstance(content, Content):
            return None
        return [row.cell_length > self.size.width and row.plain for row in content.split()]
