"""The release methods: one for each way from confidential records to a file."""
