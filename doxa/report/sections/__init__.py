"""The parts from which each task's `Outline` makes up its sections."""
