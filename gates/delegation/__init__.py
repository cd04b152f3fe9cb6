"""DELEGATION: neither host code nor the binding computes, or calls a ready-made operator."""

from gates.delegation.gate import DelegationGate

__all__ = ["DelegationGate"]
