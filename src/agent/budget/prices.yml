# US dollars for a million tokens, at list price for prompts of ordinary length.
# From what Claude Code 2.1.358 charges for each model, and from LiteLLM 1.114.2's table of model prices.
date: 2026-12-25
models:
  opus: { input: 4, output: 20, cache_read: 0.2, cache_write: 5 }
  sonnet: { input: 2, output: 10, cache_read: 0.1, cache_write: 2.5 }
  claude-fable-5-2: { input: 8, output: 40, cache_read: 0.2, cache_write: 10 }
  claude-opus-5-6: { input: 4, output: 20, cache_read: 0.2, cache_write: 5 }
  claude-opus-5-5: { input: 4, output: 20, cache_read: 0.2, cache_write: 5 }
  claude-opus-5: { input: 5, output: 25, cache_read: 0.5, cache_write: 6.25 }
  claude-opus-4-8: { input: 5, output: 25, cache_read: 0.5, cache_write: 6.25 }
  claude-sonnet-5-6: { input: 2, output: 10, cache_read: 0.1, cache_write: 2.5 }
  claude-sonnet-5-5: { input: 2, output: 10, cache_read: 0.1, cache_write: 2.5 }
  claude-sonnet-5: { input: 2, output: 10, cache_read: 0.2, cache_write: 2.5 }
  claude-sonnet-4-6: { input: 3, output: 15, cache_read: 0.3, cache_write: 3.75 }
  claude-haiku-4-5: { input: 1, output: 5, cache_read: 0.1, cache_write: 1.25 }
  # Its price for prompts over 100,000 tokens, so that a cap holds at any length.
  claude-haiku-5-5: &haiku { input: 0.5, output: 2.5, cache_read: 0.05, cache_write: 0.625 }
  haiku: *haiku
  gpt-6.2-astra: { input: 8, output: 40, cache_read: 0.4, cache_write: 10 }
  gpt-6.2-sol: { input: 2, output: 10, cache_read: 0.1, cache_write: 2.5 }
  gpt-6.1-sol: { input: 2, output: 10, cache_read: 0.1, cache_write: 2.5 }
  gpt-6.1-terra: { input: 1, output: 5, cache_read: 0.05, cache_write: 1.25 }
  gpt-6-astra: { input: 10, output: 50, cache_read: 1, cache_write: 12.5 }
  gpt-6-sol: { input: 2, output: 10, cache_read: 0.2, cache_write: 2.5 }
  gpt-6-luna: { input: 0.1, output: 0.5, cache_read: 0.01, cache_write: 0.125 }
  gpt-5.5: { input: 5, output: 30, cache_read: 0.5 }
  gpt-5.4: { input: 2.5, output: 15, cache_read: 0.25 }
  gpt-5.4-mini: { input: 0.75, output: 4.5, cache_read: 0.075 }
