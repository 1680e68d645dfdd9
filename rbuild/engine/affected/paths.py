"""The location of the records of passed tests. Every test run needs it, so it imports nothing."""


def get_records_path(state_directory: str, program_name: str) -> str:
    return f"{state_directory}/affected/{program_name}.json"
