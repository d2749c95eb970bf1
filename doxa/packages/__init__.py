"""One run as one file: `packing` writes it, and `replay` computes its figures in another home."""
