"""What a schema says: its keywords, its formats, and where its references lead."""
