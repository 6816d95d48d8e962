@echo off
rem Double-click this on Windows. It does what `make run` does: set up .venv, then open the app.
rem It avoids || and &&, which Wine's cmd gets wrong, so that it can be tried under Wine.
setlocal
cd /d "%~dp0"

rem The copies of these two files in .venv say what was installed.
if not exist .venv\pyproject.toml goto setup
.venv\Scripts\python -c "import filecmp, sys; sys.exit(not all(filecmp.cmp(f, '.venv/' + f, False) for f in sys.argv[1:]))" requirements.txt pyproject.toml 2>nul
if %errorlevel% equ 0 goto open

:setup
set "PYTHON="
for %%P in ("python" "py -3" "py -3.14" "py -3.13" "py -3.12" "py -3.11") do if not defined PYTHON call :try %%P
if not defined PYTHON (
    echo Python 3.11 to 3.15 is needed; install it from python.org.
    goto failed
)
echo Setting up .venv, which takes a few minutes the first time.
%PYTHON% -m venv .venv
if %errorlevel% neq 0 goto failed
.venv\Scripts\python -m pip install --quiet --disable-pip-version-check -r requirements.txt
if %errorlevel% neq 0 goto failed
.venv\Scripts\python -m pip install --quiet --disable-pip-version-check --no-deps -e .
if %errorlevel% neq 0 goto failed
copy /y requirements.txt .venv >nul
copy /y pyproject.toml .venv >nul

:open
.venv\Scripts\python -m reflexion_core ui %*
if %errorlevel% neq 0 goto failed
exit /b 0

:try
%~1 -c "import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 16))" >nul 2>nul
if %errorlevel% equ 0 set "PYTHON=%~1"
exit /b 0

:failed
pause
exit /b 1
