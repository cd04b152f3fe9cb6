"""The timing model's Python side. Its times are modelled, and never measured."""
