"""What every part needs: errors, diagnostics and files."""
