"""Invertible changes of variable, one kind in each file. `reparametrisation.py` finds them, and undoes them."""
