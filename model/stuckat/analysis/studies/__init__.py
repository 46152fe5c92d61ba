"""Questions answered by several runs. Studies return data, and never draw."""
