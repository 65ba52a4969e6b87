"""The mixer, optimizer and training loop that both networks share. Every module here needs PyTorch."""
