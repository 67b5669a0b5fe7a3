"""How low a recorded function's score can go, and the search that takes it there."""
