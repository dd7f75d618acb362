"""What would make the scores too good to be true."""
