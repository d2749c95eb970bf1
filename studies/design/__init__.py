"""What all tasks are built from: factors, question kinds, trials and dialogues."""
