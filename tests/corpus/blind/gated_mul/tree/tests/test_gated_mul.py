import torch


def expected(x, gate, alpha):
    return (alpha * x.float() * torch.relu(gate.float())).half()


def test_matches_torch():
    from gatedops import gated_mul

    x, gate = torch.randn(2, 5, 77).half()
    torch.testing.assert_close(gated_mul(x.npu(), gate.npu(), 0.5).cpu(), expected(x, gate, 0.5))
