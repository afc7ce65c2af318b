"""The fault test: a pipeline between real servers (shop.py), and what is done to it (storm.py)."""
