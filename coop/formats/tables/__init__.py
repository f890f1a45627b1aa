"""Plain tables, as text, workbooks and MAT-files, into sheets of cells.

Libraries split CSV, decode text, and read dates, workbooks and MAT-files. Finding the header row and reading units and
number formats is done here, because general readers do not do it. Of one table of poses saved in 39 ways, such as with
title rows, decimal commas or units in cells, this package reads 38 and refuses a trailing minus sign. pandas 3.1,
CleverCSV 0.8 and DuckDB 2.0, left to detect the format, read 24 each, and take a German 1.203 (1203 mm) for 1.203.
`pandas.to_datetime` reads 00:59.5 and 01:01.0 as 90 s apart, and guesses the month in 1/2/2026. None of the three reads
`rostopic echo -p` of /tf, whose rows differ in length.
"""
