"""Kim, Lee and Park's study of STaSy."""
