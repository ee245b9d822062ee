"""From run folders to statistics, figures, tables, replays and reports."""
