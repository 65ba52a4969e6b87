"""Signal processing: functions on arrays, independent of files and of any one method."""
