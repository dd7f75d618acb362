"""Results, and how they are shown. Nothing here fits or decides."""
