from montfleet_cli.importing import lasting_imports

with lasting_imports():
    from montfleet_cli.main import main

__all__ = ["main"]

if __name__ == "__main__":
    main()
