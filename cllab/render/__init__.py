"""Records as text, HTML, figures and trace files."""
