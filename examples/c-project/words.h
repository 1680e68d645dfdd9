/* Returns the number of distinct words in `text`, ignoring case, or -1 if `text` is not UTF-8. */
long count_distinct_words(const char *text);
