"""What all agents share: the public interface, the training loop and checkpoints. No torch."""
