"""Where a loader is, and where its next pass begins."""

from dataclasses import dataclass

from feedline.loader.pipeline import Cursor

_START = Cursor(0, 0)


@dataclass
class Progress:
    # Just after the last batch that was delivered.
    cursor: Cursor = _START
    # The cursor came from a state, and nothing has been delivered since.
    resumed: bool = False
    # By set_epoch(), for the next pass.
    wanted_epoch: int | None = None

    def begin_pass(self) -> None:
        """As with a DataLoader, a pass that was given up is not continued, nor shown again."""
        if self.wanted_epoch is None:
            if self.cursor.row and not self.resumed:
                self.cursor = Cursor(self.cursor.epoch + 1, 0)
        elif not (self.resumed and self.wanted_epoch == self.cursor.epoch):
            self.cursor, self.resumed = Cursor(self.wanted_epoch, 0), False
        self.wanted_epoch = None

    def to_save(self) -> Cursor:
        if self.wanted_epoch is None or self.wanted_epoch == self.cursor.epoch:
            return self.cursor
        return Cursor(self.wanted_epoch, 0)
