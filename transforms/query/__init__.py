"""JMESPath over JSON documents that need not fit in memory."""
