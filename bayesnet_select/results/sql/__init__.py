"""A fit's prediction as one SQL query over the raw columns."""
