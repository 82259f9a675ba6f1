# escape=`
FROM mcr.microsoft.com/windows/nanoserver:ltsc2022
WORKDIR C:\app\
ENV HOME=C:\app\ `
    GOGC=$PERCENT
CMD server.exe
