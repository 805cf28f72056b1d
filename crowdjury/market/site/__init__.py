"""The pages that workers and the operator see."""
