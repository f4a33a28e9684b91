"""From files and frames to cells: delimited text, Parquet, workbooks and tables in memory."""
