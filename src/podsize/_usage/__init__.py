"""Sizes from usage: strategies and their backtest."""
