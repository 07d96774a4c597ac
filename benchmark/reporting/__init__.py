"""Views of a run's manifest: tables, figures and W&B runs."""
