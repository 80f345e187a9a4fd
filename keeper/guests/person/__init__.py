"""What a person does in the live view: input, the browser's own prompts, files, the clipboard, and teaching a skill."""
