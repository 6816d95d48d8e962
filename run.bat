@echo off
rem Double-click this on Windows. It does what `make run` does: set up .venv, then open the app.
setlocal
cd /d "%~dp0"

rem The copies of these two files in .venv say what was installed.
fc /b requirements.txt .venv\requirements.txt >nul 2>nul || goto setup
fc /b pyproject.toml .venv\pyproject.toml >nul 2>nul || goto setup
goto open

:setup
set "PYTHON="
for %%P in ("python" "py -3" "py -3.14" "py -3.13" "py -3.12" "py -3.11") do if not defined PYTHON call :try %%P
if not defined PYTHON (
    echo Python 3.11 to 3.15 is needed; install it from python.org.
    goto failed
)
echo Setting up .venv, which takes a few minutes the first time.
%PYTHON% -m venv .venv || goto failed
.venv\Scripts\python -m pip install --quiet --disable-pip-version-check -r requirements.txt || goto failed
.venv\Scripts\python -m pip install --quiet --disable-pip-version-check --no-deps -e . || goto failed
copy /y requirements.txt .venv >nul
copy /y pyproject.toml .venv >nul

:open
.venv\Scripts\python -m reflexion_core ui %* || goto failed
exit /b 0

:try
%~1 -c "import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 16))" >nul 2>nul && set "PYTHON=%~1"
exit /b 0

:failed
pause
exit /b 1
