"""Source trees, and what is said about them: Bundle, Finding, Verdict."""
