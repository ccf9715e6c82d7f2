"""What is normal for a point: its statistics, how they are learned, and the distance from them."""
