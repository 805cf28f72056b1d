"""English words as METEOR reads them: tokens, stems and synonyms. The tests hold each equal to NLTK 3.10's."""
