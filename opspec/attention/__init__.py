"""`flash_attention_score`: its contract, its computation and its cases."""
