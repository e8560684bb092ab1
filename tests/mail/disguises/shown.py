"""Pages that only seem to hide the word `prize`."""

from tests.mail.disguises import DOCTYPE, lines, styled

BLACK_PICTURE = "data:image/svg+xml,%3Csvg%20xmlns=%22http://www.w3.org/2000/svg%22%3E%3Crect%20width=%229999%22%20height=%229999%22/%3E%3C/svg%3E"


_HARMLESS = lines(r"""
    display:none;display:block
    display:none none
    display:no/**/ne
    display:'none'
    display=none
    xdisplay:none
    /*display:none*/
    x:';display:none;'
    x:(;display:none;)
    x:url(;display:none;)
    x:\;display:none
    display:none!bogus
    display:none;all:initial
    display:none;display:revert
    display:none;display:block flow
    display:none;display:var(--missing)
    --A:none;display:var(--a)
    --a:var(--a);display:var(--a)
    mso-hide:all
    backface-visibility:hidden
    visibility:hidden;visibility:visible
    opacity:0.5
    opacity:0px
    opacity:0;opacity:calc((1))
    font-size:0;font-size:12
    font-size:0;font:12px a
    font-size:0;font:menu
    font-size:0;font-size:x-small
    font:0
    font-size:8px
    font-size:1px;zoom:16
    font-size:1px;transform:scale(16);transform-origin:0 0
    font-size:calc(1px + 1em)
    color:#fffff
    color:#bbb
    color:rgb(255,255 255)
    color:rgb(100%,255,255)
    color:white;color:buttontext
    color:white;color:color-mix(in srgb,red,blue)
    color:white;background:black
    color:white;background:linear-gradient(red,blue)
    color:white;text-shadow:0 0 2px black
    color:white;-webkit-text-stroke:1px black
    color:white;-webkit-text-fill-color:black
    color:white;filter:invert(1)
    color:white;box-shadow:inset 0 0 0 99px black
    color:transparent;background:black;background-clip:text
    color:transparent;background:linear-gradient(red,blue);-webkit-background-clip:text
    background:black;background:none
    left:-9999px
    position:absolute;left:-2px
    position:absolute;left:-9999px;margin-left:9999px
    position:absolute;left:-9999px;padding-left:9999px
    position:absolute;left:0;right:9999px
    position:relative;left:-9999px;transform:translateX(9999px)
    position:sticky;left:-9999px
    margin-top:-9999px;padding-top:9999px
    margin-left:-9999px;text-indent:9999px
    margin-right:-9999px
    margin-left:-9999px;text-align:right
    margin-left:-9999px;direction:rtl
    margin-left:-9999px;float:right
    margin-left:-9999px;display:flex;justify-content:end
    margin-left:-9999px;border-left:9999px solid
    position:absolute;left:-9999px;right:0;text-align:right
    position:absolute;left:50%;top:50%;transform:translate(-50%,-50%)
    text-indent:-9999px;text-align:right
    height:0
    width:0
    height:0%;overflow:hidden;position:static;max-height:none;min-height:20px
    height:0;overflow:hidden;padding-bottom:30px
    height:0;overflow:hidden;display:inline
    height:0;overflow:hidden;display:table-cell
    height:0;overflow-x:clip
    height:0;overflow:clip;overflow-clip-margin:50px
    height:-1px;overflow:hidden
    line-height:0
    height:0;overflow:hidden;display:initial
    clip:rect(0,0,0,0)
    position:absolute;clip:rect(auto,auto,auto,auto)
    clip-path:inset(0)
    transform:scale(-1)
    transform:scale(0);display:inline
    transform:scale(0) bogus(1)
    opacity:0;display:contents
    zoom:0
""")

SHOWN = [
    *styled(_HARMLESS, "prize"),
    *lines(r"""
    <a title="><!--">prize
    <title><!--</title>prize
    <a b='>'c=d">prize<a e">
    <!-->prize
    <!-- a --!>prize
    <![CDATA[>prize]]>
    <!-- <div style="display:none"> -->prize</div>
    <script><!--</script>prize
    <p title="display:none">prize
    <p style="" style="display:none">prize
    <img style="display:none">prize
    <p hidden style=display:block>prize
    <p color=white bgcolor=black>prize
    <font size=0>prize</font>
    <noscript>prize</noscript>
    <noscript hidden>prize
    <math hidden><a hidden><li>prize
    <object>prize</object>
    <textarea>prize</textarea>
    <xmp><p hidden>prize</xmp>
    <plaintext><!--prize
    <input type=submit value=prize>
    <img alt=prize>
    <select><option>a<option selected>prize</select>
    <details><summary>prize</summary></details>
    <details open>prize</details>
    <dialog open>prize</dialog>
    <div><template shadowrootmode=open>prize</template></div>
    <head>prize</head>
    <head><div>prize
    <svg><text y=20>prize</text></svg>
    <svg><text y=20><![CDATA[prize]]></text></svg>
    <svg><style/></svg>prize
    <svg hidden><p>prize
    <style>p::before{content:"prize"}</style><p>
    <style>p:after{content:attr(title)}</style><p title=prize>
    <style>p:after{--a:'prize';content:var(--a)}</style><p>
    <style>p::before{display:none}</style><p>prize
    <style>head,title{display:block}</style><title>prize</title>
    <style>p{display:none}p{display:block}</style><p>prize
    <style>p{display:none}</style><p style=display:block>prize
    <style>.a{display:block}p{display:none}</style><p class=a>prize
    <style>:where(#a){display:none}p{display:block}</style><p id=a>prize
    <style>p{display:block!important}</style><p style=display:none>prize
    <p hidden>prize</p><style>[hidden]{display:block}</style>
    <style>p{display:none}p:has(b){display:block}</style><p><b>prize
    <style>p{display:none}p:read-only{display:block}</style><p>prize
    <style>p{display:none}:not(div p){display:block}</style><p>prize
    <style>p{display:none;&{display:block}}</style><p>prize
    <style>p{display:none;@media screen{display:block}}</style><p>prize
    <style>p{display:none}div{>p{display:block}}</style><div><p>prize
    <style>div{p{display:none}}</style><div></div><p>prize
    <style>p,:bogus{display:none}</style><p>prize
    <style>p,.1{display:none}</style><p>prize
    <style>p,{display:none}</style><p>prize
    <style>b{};p{display:none}</style><p>prize
    <style>}p{display:none}</style><p>prize
    <style>b{x:(}p{display:none}</style><p>prize
    <style>/*p{display:none}</style><p>prize
    <style>div>p{display:none}</style><div><center><p>prize
    <style>p:hover{display:none}</style><br><p>prize
    <style>@media print{p{display:none}}</style><p>prize
    <style>@media (max-width:600px){p{display:none}}</style><p>prize
    <style>@media not (bogus){p{display:none}}</style><p>prize
    <style>p{display:none}@media (hover:hover){p{display:block}}</style><p>prize
    <style>@supports (bogus:1){p{display:none}}</style><p>prize
    <style>@bogus{p{display:none}}</style><p>prize
    <style>p{display:block}@layer a{#a{display:none}}</style><p id=a>prize
    <style>@layer b,a;@layer a{p{display:block}}@layer b{p{display:none}}</style><p>prize
    <style>@namespace "x";p{display:none}</style><p>prize
    <style>p{opacity:0;animation:a 0s forwards}@keyframes a{to{opacity:1}}</style><p>prize
    <style>p{color:white}p::first-line{color:black}</style><p>prize
    <style>p::first-line{color:black}b{color:inherit}</style><p style=color:white!important><b>prize
    <style>:root{color-scheme:dark}</style><p style=color:white>prize
    <meta name=color-scheme content=dark><p style=color:white>prize
    <style media=print>p{display:none}</style><p>prize
    <style type=text/plain>p{display:none}</style><p>prize
    <template><style>p{display:none}</style></template><p>prize
    <!--<style>p{display:none}</style>--><p>prize
    <div style="--a:block;--b:var(--a)"><p style="--a:none;display:var(--b)">prize
    <div style=--a:none></div><p style=display:var(--a)>prize
    <div style=visibility:hidden><p style=visibility:visible>prize
    <div style=visibility:hidden;background:black><p style=visibility:visible>prize
    <div style=font-size:0><p style=font-size:9px>prize
    <div style=font-size:0><p style=font-size:1rem>prize
    <div style=font-size:1px><p style=font-size:1600%>prize
    <div style=font-size:0><font size=2>prize
    <div style=font-size:0><table><td>prize
    <div style=font-size:0;color:white><button>prize
    <font color=white><table><td>prize
    <font color=white><a href=x>prize
    <font color=white><mark>prize
    <table><td bgcolor=black><font color=white>prize
    <table><td bgcolor=chucknorris><font color=white>prize
    <span style=background:black><div>prize
    <div style=background:black><p style=float:left>prize
    <div style=background:black;height:50px></div><p style=color:white;margin-top:-40px>prize
    <div style=background:black;height:50px></div><p style=color:white;position:absolute;top:0>prize
    <p style=color:white>prize<div style=background:black;position:absolute;inset:0;z-index:-1>
    <div style=text-indent:100%;white-space:nowrap;overflow:hidden><p style=text-indent:0>prize
    <fieldset style=height:0;overflow:hidden>prize
    <div style=display:grid><p style=grid-area:1/1;background:black><p style=grid-area:1/1;color:white>prize
    <div style=max-height:0><p style=color:white>prize</div><div style=background:black;height:50px></div>
    <div style=height:0;overflow:hidden><p style=position:absolute>prize
    <div style=height:0;overflow:hidden;position:relative><p style=position:fixed>prize
    <div style=position:absolute;left:-9999px><p style=position:relative;left:9999px>prize
    <div style=margin-left:-9999px><p style=position:absolute;left:0>prize
    <div style=height:9999px></div><p style=position:relative;top:-9999px>prize
    <div style=text-indent:-9999px>a<br>prize
    <div style=text-indent:-9999px><p style=text-indent:0>prize
    <span style=text-indent:-9999px>prize
    <div style=display:flex><p style=width:0;flex:1;overflow:hidden>prize
    <table><td style=height:0;overflow:hidden>prize
    <body style=height:0;overflow:hidden>prize
    <p hidden>a<p>prize
    <p hidden><div>prize
    <li hidden><div><li>prize
    <dl><dt hidden><dd>prize
    <h1 hidden></h2>prize
    <h1 hidden><h2>prize
    <a hidden><a>prize
    <button hidden><button>prize
    <div><span hidden></div>prize
    <div hidden><p></div>prize
    <b hidden><p></b>prize
    <b><span hidden><p>prize</b>
    <td hidden>prize
    <table><td hidden><td>prize
    <table><tr hidden><td><div><tr><td>prize
    <table hidden>prize</table>
    <table hidden><tr><div>prize
    <table hidden><table><td>prize
    <table><td><font color=white></table>prize
    <table><form hidden><td>prize
    <form><form hidden>prize
    <body><body text=black><body text=white>prize
    """),
    f"{DOCTYPE}<style>.A{{display:none}}</style><p class=a>prize",
    f"{DOCTYPE}<p style=font-size:1>prize",
    f"<!-- > --><?a>{DOCTYPE}<p style=font-size:1>prize",
    f"{DOCTYPE}<p style=color:ffffff>prize",
    f"{DOCTYPE}<p hidden><table><td>prize",
    f"<p style='color:white;background:white url({BLACK_PICTURE})'>prize",
    f"<body text=white background='{BLACK_PICTURE}'>prize",
    f"<p style=text-indent:-2000px>{'word ' * 200}prize",
    "<form><div></form>" * 600 + "prize",
    "<div>" * 600 + "<div hidden><p>prize",
]
