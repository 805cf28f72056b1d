"""The XML documents of MTurk: questions, answers and answer keys."""
